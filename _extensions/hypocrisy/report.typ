// A caption stays with its table.
#show figure.caption: caption => block(width: 100%, sticky: caption.position == top, align(left, text(size: 9.5pt, caption)))
#show figure: set block(above: 1.4em, below: 1.4em)

// A tall figure floats, so that it leaves no page half empty. A float cannot continue over pages.
#show figure.where(kind: "quarto-float-fig"): it => context {
  let height = measure(it, width: 16.6cm).height
  if height > 12cm and height <= 24cm { place(top, float: true, it) } else { it }
}
