project:
  type: website

format:
  html:
    theme: default
    html-math-method: mathml
    toc: true
  gfm:
    filters: [readme.lua]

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
        contents: studies/*
      - section: Reference
        contents: api

metadata-files: [nbdev.yml]
