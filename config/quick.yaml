# Every rule on tiny sizes, to check an installation. Its verdicts mean little.

meta_arm: {}

dara: {}
