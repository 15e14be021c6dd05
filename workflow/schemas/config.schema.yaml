$schema: https://json-schema.org/draft/2020-12/schema
description: The settings of the tallyfold workflow. config/README.md explains them.
type: object
additionalProperties: false
properties:
  studies:
    type: array
    minItems: 1
    uniqueItems: true
    items: {enum: [meta_arm, dara]}
  alpha: {type: number, exclusiveMinimum: 0, exclusiveMaximum: 0.5}
  mirror: {type: [string, "null"]}
  offline: {type: boolean}
  require_downloads: {type: boolean}
  sources: {type: [string, "null"]}

  meta_arm: {type: object}

  dara: {type: object}
