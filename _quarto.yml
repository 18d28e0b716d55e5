project:
  output-dir: _output
  execute-dir: project
  # Add your own documents here.
  render: [report.qmd, appendix_conditions.qmd]

# Add `author:`, `keywords:` and `thanks:` here. `hypocrisy bundle --anonymous` leaves out the authors.
# With the next line, PDF and Word are an APA 7 manuscript.
# metadata-files: [_extensions/hypocrisy/apa.yml]
date: today
date-format: D MMMM YYYY
lang: en-GB
bibliography: references.bib
citeproc: true
number-sections: true
tbl-cap-location: top
fig-width: 6.5
filters: [hypocrisy]

execute:
  warning: false
  # A kernel that is kept alive keeps its first figure format, and the data that your modules loaded.
  daemon: false

format:
  html:
    # Most named themes download a web font during the render.
    theme: default
    css: _extensions/hypocrisy/report.css
    toc: true
    code-fold: true
    code-overflow: wrap
    grid: {body-width: 880px}
    embed-resources: true
    html-math-method: mathml
    format-links: false
    fig-format: svg
  typst:
    papersize: a4
    margin: {x: 2.2cm, y: 2.3cm}
    mainfont: Libertinus Serif
    fontsize: 10.5pt
    include-in-header: _extensions/hypocrisy/report.typ
    fig-format: svg
