usage:
  mandatory-flags:
    desc: Install the tallyfold package beside Snakemake first, as the README shows.
    flags: --cores 2
  software-stack-deployment:
    conda: false
    apptainer: false
    apptainer+conda: false
  report: true
