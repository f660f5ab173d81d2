site_name: UAVRadioMap
site_dir: build/site
strict: true
use_directory_urls: false  # so that the site opens from disk, with no server
exclude_docs: |
  entries/
  results/
  *.py
hooks: [docs/commands.py]
validation: {omitted_files: warn, unrecognized_links: warn, anchors: warn}

theme:
  name: material
  font: false  # the fonts would come from the network
  features: [content.code.copy, navigation.footer, navigation.sections]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - tables
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            members: false
            members_order: source
            show_bases: false
            show_labels: false
            show_root_heading: true
            show_source: false
            docstring_section_style: list
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}

nav:
  - index.md
  - Tutorials: [tutorials/policy.md, tutorials/estimator.md, tutorials/fieldwork.md]
  - Tasks:
      - tasks/paper.md
      - tasks/locate.md
      - tasks/sparse.md
      - tasks/outage.md
      - tasks/3d.md
      - tasks/hunt.md
      - tasks/measured.md
      - tasks/continuous.md
  - Guides:
      - environment.md
      - maps.md
      - measured.md
      - estimators.md
      - agents.md
      - training.md
      - extending.md
      - leaderboard.md
      - paper.md
      - sites.md
      - performance.md
  - Figures: [standings.md, results.md]
  - Reference:
      - reference/commands.md
      - reference/environment.md
      - reference/maps.md
      - reference/estimators.md
      - reference/agents.md
      - reference/sites.md
      - reference/formats.md
