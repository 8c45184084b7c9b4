project:
  output-dir: _docs

website:
  title: "lgnkm_nb"
  site-url: "/"
  description: "Stable Koopman generators, spectra and forecasts from trajectories"
  repo-branch: main
  repo-url: ""
