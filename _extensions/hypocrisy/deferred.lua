-- Quarto's own filters search each raw block for tables and shortcodes, which takes most of a long document's time.
-- Ours hold neither, so a comment stands for each until restore.lua runs.
local deferred = {}
local texts = {}
-- `hypocrisy` sets this, and puts the HTML blocks back itself once Quarto has finished the page.
local directory = os.getenv("HYPOCRISY_DEFERRED_DIRECTORY")

function deferred.create_block(format, text)
  local key = pandoc.utils.sha1(text)
  -- Quarto must see a link or an image, to resolve or embed it.
  if format == "html" and directory and not (text:find("href=", 1, true) or text:find("src=", 1, true)) then
    local file = assert(io.open(pandoc.path.join({ directory, key }), "wb"))
    assert(file:write(text))
    assert(file:close())
  else
    texts[key] = text
  end
  return pandoc.RawBlock(format, string.format(format == "html" and "<!-- deferred %s -->" or "/* deferred %s */", key))
end

function deferred.restore_block(block)
  local pattern = block.format == "html" and "<!%-%- deferred (%x+) %-%->" or "/%* deferred (%x+) %*/"
  local text, count = block.text:gsub(pattern, texts)
  if count > 0 then return pandoc.RawBlock(block.format, text) end
end

return deferred
