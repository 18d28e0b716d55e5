# An APA 7 manuscript in PDF and Word. List this file under `metadata-files:` in _quarto.yml.
format:
  typst:
    apa: true
    papersize: us-letter
    number-sections: false
    fig-cap-location: top
    template-partials: [_extensions/hypocrisy/apa/typst-show.typ]
  docx:
    apa: true
    number-sections: false
    fig-cap-location: top
    reference-doc: _extensions/hypocrisy/apa/styles.docx
