site_name: rgm-sdrl
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions: [pymdownx.superfences, pymdownx.snippets]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            members_order: source
            members: false
nav:
  - index.md
  - gallery.md
  - Guides: [aligning.md, cell-labels.md, vector-index.md, shapes.md, slices.md, reducing.md, sampling.md, sharing.md, inference.md, files.md]
  - Experiments: [papers.md, configuration.md, sweeps.md, results.md, performance.md]
  - Reference: [methods.md, api.md, extending.md, architecture.md, changelog.md]
