// The page and the text of an APA 7 manuscript. apa.lua supplies the title page, in the styles below.
#set document(title: [$title$])
#set page(margin: 1in, numbering: none, header: context [$running-head$ #h(1fr) #counter(page).display()])
// A line is 1em high, so that a leading of 1em is double spacing.
#set text(size: 12pt, lang: "$lang$", top-edge: 0.8em, bottom-edge: -0.2em$if(mainfont)$, font: "$mainfont$"$endif$)
#set par(leading: 1em, spacing: 1em, justify: false, first-line-indent: (amount: 0.5in, all: true))
#set list(indent: 0.5in)
#set enum(indent: 0.5in)
#show list: set par(first-line-indent: 0in)
#show enum: set par(first-line-indent: 0in)

#show heading: set text(size: 12pt)
#show heading: set block(above: 1em, below: 1em)
#show heading.where(level: 1): set align(center)
#show heading.where(level: 3): set text(style: "italic")

#show figure: set par(first-line-indent: 0in)
#show figure.caption: caption => block(width: 100%, sticky: true, align(left, text(size: 12pt)[
  #strong[#caption.supplement #context caption.counter.display(caption.numbering)] \ #emph(caption.body)
]))
#show <refs>: set par(first-line-indent: 0in, hanging-indent: 0.5in)

#let apa-flush(body) = { set par(first-line-indent: 0in); body }
#let apa-centered(body) = align(center, apa-flush(body))
#let apa-label(body) = block(width: 100%, sticky: true, apa-centered(strong(body)))
#let apa-page-label(body) = { pagebreak(weak: true); apa-label(body) }
#let apa-title(body) = { v(6em); apa-label(body); v(2em) }
#let apa-note-label(body) = { v(1fr); apa-label(body) }
