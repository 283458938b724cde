site_name: lesionlab
theme:
  name: readthedocs
  highlightjs: false  # it would load from another site
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_if_no_docstring: true
            filters: ["!^_"]
validation:
  anchors: warn
  omitted_files: warn
nav:
  - index.md
  - Tutorials: [tutorials/analyse.md, tutorials/train.md, tutorials/compare.md, tutorials/study.md]
  - Using it: [commands.md, python.md, page.md, change.md, data.md, images.md, training.md, lesions.md, evaluation.md, study.md, extending.md]
  - What the results mean: [bundled-model.md, input-check.md, measurements.md]
  - The four papers:
      - methods/results.md
      - methods/edge-color-texture.md
      - methods/neutrosophic-cnn.md
      - methods/fuzzy-gc-scnn.md
      - methods/color-texture-svm.md
  - Reference: [reference.md, model-file.md, performance.md, development.md]
