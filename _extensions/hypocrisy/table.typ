// A long table continues over pages.
#show figure.where(kind: "quarto-float-tbl"): set block(breakable: true)
// So does a figure in several parts.
#show figure.where(kind: "quarto-float-fig"): set block(breakable: true)
#show figure.where(kind: "quarto-float-fig"): it => layout(area => {
  block(width: 100%, breakable: measure(it, width: area.width).height > area.height, it)
})
// A very long name may break anywhere.
#show regex("\\w{25,}"): word => word.text.clusters().join(sym.zws)

// Called by tables.lua. Columns fit their contents, and share what is left of the line.
#let report-table(columns, breakable, note, widest-cells, header, ..cells) = block(width: 100%, breakable: breakable, {
  set text(size: 8.5pt, hyphenate: false, number-width: "tabular")
  set text(top-edge: "cap-height", bottom-edge: "baseline")
  set par(justify: false, leading: 0.45em, first-line-indent: 0pt)
  set table.hline(stroke: 0.8pt)
  let build-table(..cells) = table(columns: columns, stroke: none, inset: (x: 2.5pt, y: 2.8pt), header, ..cells)
  layout(area => {
    // A table that is too wide would have its columns overlap.
    set text(size: if columns > 7 and measure(build-table(..widest-cells)).width > area.width + columns * 1pt { 7.5pt } else { 8.5pt })
    block(sticky: note != none and not breakable, build-table(column-gutter: 1fr, ..cells, table.hline()))
  })
  if note != none { block(above: 0.6em, width: 100%, align(left, text(size: 8pt, note))) }
})
