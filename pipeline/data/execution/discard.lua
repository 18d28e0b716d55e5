-- Quarto has no command that only executes, so this leaves it nothing to typeset.
return { { Pandoc = function(document) return pandoc.Pandoc({}, document.meta) end } }
