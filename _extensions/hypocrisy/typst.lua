-- What every Typst template needs, a journal's too.
if FORMAT ~= "typst" then return {} end

return { {
  Meta = function() quarto.doc.include_file("in-header", "table.typ") end,
  -- pandoc writes ’ as ', which Typst sets as a prime after a digit.
  Str = function(word)
    local before, after = word.text:match("^(.-%d)’(.*)$")
    if word.text:match("^’") then before, after = "", word.text:sub(#"’" + 1) end
    if before then return { pandoc.Str(before), pandoc.RawInline("typst", "’"), pandoc.Str(after) } end
  end,
  Div = function(div)
    if div.classes:includes("transcript") then
      div.content:insert(1, pandoc.RawBlock("typst", "#set text(size: 8.5pt, hyphenate: false)\n#set par(justify: false, leading: 0.45em, first-line-indent: 0pt)"))
      return div
    end
  end,
} }
