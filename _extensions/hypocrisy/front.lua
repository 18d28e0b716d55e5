-- The front matter: an appendix's title, the `#abstract` block, `keywords:` and `thanks:`.
local stringify = pandoc.utils.stringify

local function read_metadata(name)
  local file = io.open(pandoc.path.join({ quarto.project.directory, name }), "rb")
  if not file then return {} end
  local text = file:read("a"):gsub("\r", ""):gsub("^\u{FEFF}", "")
  file:close()
  return pandoc.read(text:match("^%s*%-%-%-.-\n[-.][-.][-.]") or "", "markdown").meta
end

-- An appendix has its report's title and authors, and none of its notes.
local function inherit_title(meta)
  local report = read_metadata(stringify(meta["appendix-of"]))
  meta.subtitle = meta.subtitle or report.title
  meta.shorttitle = meta.shorttitle or report.shorttitle or report.title
  meta.author = meta.author or report.author
  meta.keywords, meta.thanks = nil, nil
end

local function convert_to_inlines(value)
  return pandoc.utils.type(value) == "Blocks" and pandoc.utils.blocks_to_inlines(value) or pandoc.Inlines(value)
end

local function build_keywords(keywords)
  local inlines = pandoc.Inlines({ pandoc.Emph("Keywords:") })
  for index, keyword in ipairs(pandoc.utils.type(keywords) == "List" and keywords or { keywords }) do
    inlines:extend(pandoc.Inlines(index > 1 and ", " or " ") .. convert_to_inlines(keyword))
  end
  return pandoc.Div(pandoc.Para(inlines), { id = "keywords" })
end

-- The report opens with its scoreboard. In a manuscript, that opens the results.
local function move_summary(blocks)
  local indices = {}
  for index, block in ipairs(blocks) do indices[block.identifier or ""] = index end
  local first, introduction, results = (indices.keywords or indices.abstract or 0) + 1, indices["sec-introduction"], indices["sec-results"]
  if not (introduction and results and first <= introduction and introduction < results) then return blocks end
  local function slice(from, to) return pandoc.Blocks({ table.unpack(blocks, from, to) }) end
  return slice(1, first - 1) .. slice(introduction, results) .. slice(first, introduction - 1) .. slice(results + 1, #blocks)
end

return { {
  Pandoc = function(document)
    local meta, blocks = document.meta, document.blocks
    if meta["appendix-of"] then inherit_title(meta) end
    local abstract, index = blocks:find_if(function(block) return block.identifier == "abstract" end)

    -- A journal's own format sets these from the metadata.
    if quarto.format.format_identifier()["extension-name"] then
      meta.abstract = abstract and blocks:remove(index).content or meta.abstract
      document.blocks = move_summary(blocks)
      return document
    end
    local notes = pandoc.List({ meta.keywords and build_keywords(meta.keywords) })
    if FORMAT:match("html") then meta.keywords = nil end
    if not meta.apa then
      if abstract and abstract.content[1] then
        abstract.content[1].content = pandoc.Inlines({ pandoc.Strong("Abstract."), pandoc.Space() }) .. abstract.content[1].content
      end
      if meta.thanks then notes:insert(pandoc.Para({ pandoc.Emph("Author note:"), pandoc.Space(), table.unpack(convert_to_inlines(meta.thanks)) })) end
      meta.thanks = nil
    end
    for offset, note in ipairs(notes) do blocks:insert((index or 0) + offset, note) end
    if meta.apa then document.blocks = move_summary(blocks) end
    return document
  end,
} }
