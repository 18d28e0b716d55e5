-- Fails the render on an unresolved cross-reference, and applies `number-prefix: S` to tables and figures.
local function check_references(document)
  local unresolved = pandoc.List()
  document:walk({
    Strong = function(strong)
      local label = pandoc.utils.stringify(strong):match("^%?(@%a+%-.*)")
      if label then unresolved:insert(label) end
    end,
  })
  if #unresolved > 0 then
    io.stderr:write("UserError: The cross-reference " .. unresolved[1] .. " does not resolve. Add that label, or remove the reference.\n")
    os.exit(1)
  end
end

-- Quarto writes a number as "Table", a no-break space and digits, in captions and in references alike.
local function add_prefix(document, prefix)
  if FORMAT == "typst" then
    quarto.doc.include_text("in-header", '#set figure(numbering: number => "' .. prefix .. '" + str(number))')
    return document
  end
  return document:walk({
    Inlines = function(inlines)
      for index = 3, #inlines do
        local word, space, number = inlines[index - 2].text, inlines[index - 1].text, inlines[index].text
        if (word == "Table" or word == "Figure") and space == "\u{A0}" and number and number:match("^%d+$") then
          inlines[index] = pandoc.Str(prefix .. number)
        end
      end
      return inlines
    end,
  })
end

return { {
  Pandoc = function(document)
    check_references(document)
    -- A journal's format numbers the references to a table in its own way.
    if quarto.format.format_identifier()["extension-name"] then return end
    local prefix = document.meta["number-prefix"]
    return prefix and add_prefix(document, pandoc.utils.stringify(prefix):match("%w*"))
  end,
} }
