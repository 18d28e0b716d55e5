title: Hypocrisy
author: moral-hypocrisy
version: 0.2.0
quarto-required: ">=1.9.0"
contributes:
  filters:
    - {at: pre-ast, path: code.lua}
    - {at: pre-ast, path: tables.lua}
    - {at: pre-ast, path: front.lua}
    - {at: pre-quarto, path: apa.lua}
    - {at: post-render, path: crossrefs.lua}
    - {at: post-render, path: typst.lua}
    - {at: post-render, path: word.lua}
    - {at: post-render, path: restore.lua}
