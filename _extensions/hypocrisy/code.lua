-- Cells are folded in HTML, and left out of other formats unless the document sets `print-code: true`.
if FORMAT:match("html") then return {} end

return { {
  Pandoc = function(document)
    if document.meta["print-code"] then return end
    return document:walk({
      CodeBlock = function(block)
        if block.classes:includes("cell-code") then return {} end
      end,
      RawBlock = function(block)
        if block.format == "html" and block.text:match("^<!%-%- findings") then return {} end
      end,
      -- A heading would stay with an empty cell, and not with the text after it.
      Div = function(div)
        if #div.content == 0 and (div.classes:includes("cell") or div.classes:includes("cell-output")) then return {} end
      end,
    })
  end,
} }
