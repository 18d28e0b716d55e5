-- Typesets great-tables' HTML as Typst or Word tables. Quarto's own conversion is slow, and parses cells as markup.
local deferred = require("./deferred")

if FORMAT:match("html") then
  return { {
    RawBlock = function(block)
      local text = block.text
      if block.format == "html" and (text:find('class="gt_table" data-quarto-disable-processing="true"', 1, true) or text:find('^<details class="source">')) then
        return deferred.create_block("html", text)
      end
    end,
  } }
end

local MAX_UNBROKEN_ROWS = 22 -- a longer table may continue on the next page

-- Flattens inlines into spans of text, each with one style. A span without text is a line break.
local function collect_spans(inlines, style, spans)
  for _, inline in ipairs(inlines) do
    local last, tag, text = spans[#spans], inline.t, inline.text
    if tag == "LineBreak" then
      spans:insert({})
    elseif not text and inline.content then
      collect_spans(inline.content, tag == "Span" and style or tag, spans)
    elseif last and last.text and last.style == style then
      last.text = last.text .. (text or " ")
    else
      spans:insert({ text = text or " ", style = style })
    end
  end
  return spans
end

local ALIGNMENTS = { gt_group_heading = "left", gt_left = "left", gt_sourcenote = "left", gt_footnote = "left", gt_right = "right" }

-- pandoc's reader takes most of a long table's time, so it gets only the cells that have markup.
local function parse_spans(html, style)
  if html:find("[<&]") then
    return collect_spans(pandoc.utils.blocks_to_inlines(pandoc.read(html, "html").blocks), style, pandoc.List())
  end
  local text = html:gsub("[ \t\n]+", " "):match("^ ?(.-) ?$")
  return pandoc.List({ text ~= "" and { text = text, style = style } or nil })
end

local function parse_cell(attributes, html, default_style)
  local is_group, alignment = false, "center"
  for class in (attributes:match('class="(.-)"') or ""):gmatch("%S+") do
    is_group, alignment = is_group or class == "gt_group_heading", ALIGNMENTS[class] or alignment
  end
  return {
    spans = parse_spans(html, is_group and "Emph" or default_style),
    column_span = tonumber(attributes:match('colspan="(%d+)"') or 1),
    row_span = tonumber(attributes:match('rowspan="(%d+)"') or 1),
    is_group = is_group,
    alignment = alignment,
  }
end

local function parse_section(html, tag, default_style)
  local rows = pandoc.List()
  for section in html:gmatch("<" .. tag .. "[^>]*>(.-)</" .. tag .. ">") do
    for row_html in section:gmatch("<tr[^>]*>(.-)</tr>") do
      local row = pandoc.List()
      for attributes, content in row_html:gmatch("<t[dh]([^>]*)>(.-)</t[dh]>") do row:insert(parse_cell(attributes, content, default_style)) end
      if #row > 0 then rows:insert(row) end
    end
  end
  return rows
end

-- A table in a cell becomes lines of text, since its rows would be taken for those of the outer table.
local function flatten_nested_tables(html)
  local depth = 0
  return (html:gsub("<(/?t[abdfhr]%a*)[^>]*>", function(tag)
    if tag == "table" then depth = depth + 1 end
    local is_nested = depth > 1
    if tag == "/table" then depth = depth - 1 end
    if is_nested then return tag == "/tr" and "<br>" or " " end
  end))
end

local function parse_table(html)
  local head, body, column_count = parse_section(html, "thead", "Strong"), parse_section(html, "tbody"), 0
  for _, cell in ipairs(head[1] or body[1]) do column_count = column_count + cell.column_span end
  local notes = parse_section(html, "tfoot"):map(function(row) return row[1] end)
  return { head = head, body = body, notes = notes, column_count = column_count }
end

-- Both writers escape braces, or Quarto would expand a shortcode in a run's name.
local TYPST_STYLES = { Strong = "strong", Emph = "emph", Superscript = "super", Subscript = "sub" }

local function write_typst_text(cell, is_unbreakable)
  if #cell.spans == 0 then return "[]" end
  return table.concat(cell.spans:map(function(span)
    if not span.text then return "linebreak()" end
    local text = span.text:gsub('[\\"]', "\\%0"):gsub("{", "\\u{7B}"):gsub(" ", is_unbreakable and "\u{A0}" or " ")
    return string.format('%s("%s")', TYPST_STYLES[span.style] or "text", text)
  end), " + ")
end

local function write_typst_row(row, is_body)
  return table.concat(row:map(function(cell)
    local stroke = not is_body and cell.column_span > 1 and "stroke: (bottom: 0.3pt), " or ""
    return string.format("table.cell(colspan: %d, rowspan: %d, align: %s, %s%s)", cell.column_span, cell.row_span,
      cell.alignment .. (is_body and "" or " + bottom"), stroke, write_typst_text(cell, is_body and cell.alignment ~= "left"))
  end), ", ")
end

-- Measuring these few cells tells whether the whole table fits the line.
local function find_widest_cells(grid)
  local cells, widths = pandoc.List(), {}
  for _, row in ipairs(grid.body) do
    for column, cell in ipairs(#row == grid.column_count and row or {}) do
      local width, line_width = 0, 0
      for _, span in ipairs(cell.spans) do
        line_width = span.text and line_width + utf8.len(span.text) or 0
        width = math.max(width, line_width)
      end
      if width > (widths[column] or -1) then cells[column], widths[column] = cell, width end
    end
  end
  return cells
end

local function write_typst(grid)
  local head = grid.head:map(function(row) return write_typst_row(row, false) .. "," end)
  local body = grid.body:map(function(row)
    -- As a header, a group's name is never the last row on a page, and is repeated on the next.
    return string.format(row[1].is_group and "table.header(level: 2, table.hline(stroke: 0.3pt), %s)" or "%s", write_typst_row(row, true))
  end)
  local notes = #grid.notes > 0 and table.concat(grid.notes:map(function(note) return write_typst_text(note) end), " + linebreak() + ") or "none"
  local widest = find_widest_cells(grid):map(function(cell) return write_typst_text(cell) .. "," end)
  return deferred.create_block("typst", string.format("#report-table(%d, %s, %s, (%s), table.header(table.hline(), %s table.hline(stroke: 0.5pt)),\n%s)",
    grid.column_count, tostring(#grid.body > MAX_UNBROKEN_ROWS), notes, table.concat(widest), table.concat(head), table.concat(body, ",\n")))
end

local WORD_STYLES = { Strong = "<w:b/>", Emph = "<w:i/>" }
local WORD_POSITIONS = { Superscript = '<w:vertAlign w:val="superscript"/>', Subscript = '<w:vertAlign w:val="subscript"/>' }
local XML_ESCAPES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ["{"] = "&#123;" }
local WORD_TABLE_WIDTH = 9000 -- twentieths of a point
local EMPTY_CELL = { spans = pandoc.List(), column_span = 1, row_span = 1, alignment = "left" }

local function write_word_paragraph(cell, keep_with_next, space_after)
  local text = cell.spans:map(function(span)
    if not span.text then return "<w:r><w:br/></w:r>" end
    return string.format('<w:r><w:rPr>%s<w:sz w:val="15"/>%s</w:rPr><w:t xml:space="preserve">%s</w:t></w:r>',
      WORD_STYLES[span.style] or "", WORD_POSITIONS[span.style] or "", (span.text:gsub("[&<>{]", XML_ESCAPES)))
  end)
  return string.format('<w:p><w:pPr>%s<w:spacing w:before="20" w:after="%d" w:line="240" w:lineRule="auto"/><w:ind w:firstLine="0"/><w:jc w:val="%s"/><w:rPr><w:sz w:val="15"/></w:rPr></w:pPr>%s</w:p>',
    keep_with_next and "<w:keepNext/>" or "", space_after or 20, cell.alignment, table.concat(text))
end

-- Moves each cell that spans several heading rows to the last of them, and leaves empty cells above it.
local function expand_row_spans(rows, column_count)
  local expanded = rows:map(function() return {} end)
  for row_index, row in ipairs(rows) do
    local column = 1
    for _, cell in ipairs(row) do
      while expanded[row_index][column] do column = column + expanded[row_index][column].column_span end
      local last_index = math.min(row_index + cell.row_span - 1, #rows)
      for index = row_index, last_index do expanded[index][column] = index == last_index and cell or EMPTY_CELL end
    end
  end
  return expanded:map(function(cells_by_column)
    local row = pandoc.List()
    for column = 1, column_count do
      if cells_by_column[column] then row:insert(cells_by_column[column]) end
    end
    return row
  end)
end

-- Word does not fit columns to their contents, so each gets a share by its longest cell or the longest word of its label.
local function write_word_widths(grid, labels)
  local widths, total_width = pandoc.List(), 0
  for column = 1, grid.column_count do
    local width = 7
    for _, span in ipairs((labels[column] or EMPTY_CELL).spans) do
      for word in (span.text or ""):gmatch("[^ /-]+") do width = math.max(width, math.min(utf8.len(word) * 5 // 4 + 3, 20)) end
    end
    for _, row in ipairs(grid.body) do
      for _, span in ipairs(#row == grid.column_count and row[column].spans or {}) do
        width = math.max(width, math.min(utf8.len(span.text or "") + 3, grid.column_count > 2 and 30 or 90))
      end
    end
    widths:insert(width)
    total_width = total_width + width
  end
  return table.concat(widths:map(function(width) return string.format('<w:gridCol w:w="%d"/>', WORD_TABLE_WIDTH * width // total_width) end))
end

local function write_word_border(side) return string.format('<w:%s w:val="single" w:sz="6" w:color="000000"/>', side) end

local function write_word(grid)
  local function write_row(cells, is_heading, has_border)
    return string.format("<w:tr><w:trPr><w:cantSplit/>%s</w:trPr>%s</w:tr>", is_heading and "<w:tblHeader/>" or "", table.concat(cells:map(function(cell)
      local border = (has_border or cell.is_group) and "<w:tcBorders>" .. write_word_border(cell.is_group and "top" or "bottom") .. "</w:tcBorders>" or ""
      return string.format('<w:tc><w:tcPr><w:gridSpan w:val="%d"/>%s</w:tcPr>%s</w:tc>', cell.column_span, border,
        write_word_paragraph(cell, is_heading or cell.is_group or #grid.body <= MAX_UNBROKEN_ROWS))
    end)))
  end
  local head = expand_row_spans(grid.head, grid.column_count)
  local rows = head:map(function(row, index) return write_row(row, true, index == #head) end)
  rows:extend(grid.body:map(function(row) return write_row(row) end))
  -- Word needs a paragraph after a table.
  local notes = #grid.notes > 0 and grid.notes or pandoc.List({ EMPTY_CELL })
  return pandoc.RawBlock("openxml", string.format(
    '<w:tbl><w:tblPr><w:tblW w:w="%d" w:type="dxa"/><w:tblBorders>%s%s</w:tblBorders><w:tblLayout w:type="fixed"/>'
      .. '<w:tblCellMar><w:left w:w="40" w:type="dxa"/><w:right w:w="40" w:type="dxa"/></w:tblCellMar></w:tblPr><w:tblGrid>%s</w:tblGrid>%s</w:tbl>%s',
    WORD_TABLE_WIDTH, write_word_border("top"), write_word_border("bottom"), write_word_widths(grid, head[#head] or {}), table.concat(rows),
    table.concat(notes:map(function(note) return write_word_paragraph(note, false, 200) end))))
end

-- For any other format, such as a journal's LaTeX. A note is not a row, since there it would not wrap.
local function write_native(grid)
  local function convert_spans(cell)
    return cell.spans:map(function(span)
      local text = pandoc.Inlines(span.text or " ")
      return pandoc.Span(TYPST_STYLES[span.style] and pandoc[span.style](text) or text)
    end)
  end
  local function convert_row(row)
    return pandoc.Row(row:map(function(cell) return pandoc.Cell(pandoc.Plain(convert_spans(cell)), nil, cell.row_span, cell.column_span) end))
  end
  local columns = {}
  for column = 1, grid.column_count do columns[column] = { pandoc.AlignLeft, 1 / grid.column_count } end
  local body = { attr = pandoc.Attr(), body = grid.body:map(convert_row), head = {}, row_head_columns = 0 }
  local native = pandoc.Table({ long = {} }, columns, pandoc.TableHead(grid.head:map(convert_row)), { body }, pandoc.TableFoot())
  return pandoc.Blocks({ native }) .. grid.notes:map(function(note) return pandoc.Para(convert_spans(note)) end)
end

local write_table = ({ docx = write_word, typst = write_typst })[FORMAT] or write_native

return { {
  RawBlock = function(block)
    if block.format == "html" and block.text:find('class="gt_table"', 1, true) then
      return write_table(parse_table(flatten_nested_tables(block.text)))
    end
  end,
} }
