-- Quarto wraps each figure and table for Word in a one-cell table, which lets a page break separate it from its caption.
if FORMAT ~= "docx" then return {} end

local function apply_style(inlines, style, format_words)
  local words = inlines:filter(function(inline) return inline.t ~= "RawInline" end)
  return pandoc.Div(pandoc.Para(format_words and format_words(words) or words), { ["custom-style"] = style })
end

-- "Table 1: Title" becomes the number in bold, and the title in italics below it.
local function format_apa_caption(inlines)
  local _, index = inlines:find_if(function(inline) return inline.text == ":" end)
  if not index then return inlines end
  return pandoc.Inlines({ pandoc.Strong({ table.unpack(inlines, 1, index - 1) }), pandoc.LineBreak(), pandoc.Emph({ table.unpack(inlines, index + 2) }) })
end

-- Word's styles for a picture and for a table's caption keep them with what follows.
local function unwrap_float(float, is_apa)
  local is_figure = float.identifier:match("^fig%-")
  local function restyle_block(block)
    local has_image = false
    block:walk({ Image = function() has_image = true end })
    if is_apa then return has_image and apply_style(block.content, "Figure") or apply_style(block.content, "Table Caption", format_apa_caption) end
    return apply_style(block.content, has_image and "Captioned Figure" or is_figure and "Image Caption" or "Table Caption")
  end
  return float:walk({ Para = restyle_block, Plain = restyle_block })
end

return { {
  Pandoc = function(document)
    -- A journal's format has its own rules for these.
    if quarto.format.format_identifier()["extension-name"] then return end
    return document:walk({ Table = function(wrapper)
      local float
      wrapper:walk({ Div = function(div)
        if div.identifier:match("^fig%-") or div.identifier:match("^tbl%-") then float = div end
      end })
      return float and unwrap_float(float, document.meta.apa)
    end })
  end,
} }
