site_name: dendrofit
site_description: Fill in missing tree heights and model growth, with honest errors
use_directory_urls: false # so that the built pages also open from disk
strict: true
validation: { omitted_files: warn, anchors: warn, unrecognized_links: warn }
exclude_docs: hooks/
not_in_nav: source/
hooks: [docs/hooks/generated.py, docs/hooks/formulas.py]
watch: [src]
extra_css: [manual.css]
extra: { generator: false }

theme:
  name: material
  font: false # nothing is loaded from other hosts
  icon: { logo: material/pine-tree }
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: custom }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: custom }

markdown_extensions:
  - toc: { permalink: true, toc_depth: 3 }
  - pymdownx.betterem: { smart_enable: all } # so that a*dbh^2*height keeps its stars
  - pymdownx.highlight
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            inherited_members: true
            line_length: 1000 # the page wraps signatures
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: false
            show_source: false

nav:
  - Home: index.md
  - Start:
      - tutorial.md
      - guide.md
      - from-r.md
      - page.md
  - Inventories:
      - files.md
      - checking.md
      - heights.md
      - totals.md
      - stand.md
      - climate.md
  - Models:
      - stand-model.md
      - curves.md
      - growth.md
      - networks.md
      - comparing.md
      - criteria.md
      - studies.md
      - export.md
  - At scale:
      - scale.md
      - cluster.md
  - Reference:
      - commands.md
      - python.md
      - catalogue.md
      - methods.md
      - model-file.md
      - limits.md
      - measured.md
