project:
  type: website

format:
  html:
    theme: default
    html-math-method: mathml
    toc: false
    code-overflow: wrap
    grid: {body-width: 1060px, margin-width: 0px}

filters: [site.lua]

website:
  navbar:
    search: true
  sidebar:
    style: floating
    collapse-level: 1
    contents:
      - index.ipynb
      - section: Tutorials
        contents: tutorials/*
      - section: Guide
        contents: guide/*
      - section: Studies
        contents:
          - studies/known_answers.ipynb
          - studies/similarity.ipynb
          - studies/claims.ipynb
          - studies/spectra.ipynb
          - studies/universality.ipynb
          - studies/horizon.ipynb
          - studies/transfer.ipynb
          - studies/rank.ipynb
          - studies/ablation.ipynb
          - studies/fitzhugh_nagumo.ipynb
      - section: Reference
        contents:
          - api/estimator.ipynb
          - api/pretrained_models/catalogue.ipynb
          - auto: api/data
          - auto: api/systems
          - auto: api/analysis
          - auto: api/similarity
          - auto: api/viz
          - auto: api/model
          - api/fitting.ipynb
          - auto: api/training
          - auto: api/reproduction

metadata-files: [nbdev.yml]
