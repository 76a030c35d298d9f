-- Edits a new mission through Neovim's own client. Neovim counts a cursor's column in bytes and the protocol counts
-- UTF-16 units, so the lines have accents and emoji before the places that matter.

local function await(what, holds)
  assert(vim.wait(120000, holds, 10), 'gave up waiting for ' .. what)
end

local function expect(got, want)
  assert(vim.deep_equal(got, want), ('got %s, want %s'):format(vim.inspect(got), vim.inspect(want)))
end

local function open(file)
  vim.cmd.edit(vim.fn.fnameescape(file))
  await('the server', function() return #vim.lsp.get_clients({ bufnr = 0 }) == 1 end)
end

-- Puts the cursor just after a text.
local function move_after(text)
  for row, line in ipairs(vim.api.nvim_buf_get_lines(0, 0, -1, true)) do
    local _, last = line:find(text, 1, true)
    if last then
      return vim.api.nvim_win_set_cursor(0, { row, last })
    end
  end
  error('no line has ' .. text)
end

local function ask(method)
  local client = vim.lsp.get_clients({ bufnr = 0 })[1]
  local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
  -- With 0 for the buffer, Neovim would not send its pending changes first.
  local reply = client:request_sync(method, params, 120000, vim.api.nvim_get_current_buf())
  assert(reply and not reply.err, vim.inspect(reply))
  return reply.result
end

-- Waits until the texts that the diagnostics underline are these.
local function await_underlined(want)
  await('diagnostics on ' .. vim.inspect(want), function()
    return vim.deep_equal(want, vim.tbl_map(function(d)
      return vim.api.nvim_buf_get_text(0, d.lnum, d.col, d.end_lnum, d.end_col, {})[1]
    end, vim.diagnostic.get(0)))
  end)
end

local function act(title)
  local before = vim.b.changedtick
  vim.lsp.buf.code_action({ apply = true, filter = function(action) return action.title == title end })
  await(title, function() return vim.b.changedtick > before end)
end

open('NOTAS.md')
local notes = vim.api.nvim_get_current_buf()
move_after('estado: n')
expect(ask('textDocument/hover'), nil)

-- Neither the file nor its folder exists yet.
open('control-mision/proyectos/web/mision.md')
vim.api.nvim_buf_set_lines(0, 0, -1, true, {
  '---',
  'nombre: Página 🚀',
  'subtareas:',
  '  - {id: diseno, nombre: Diseño 🎨👩‍🚀, asignada_a: roket}',
  '  - {id: textos, nombre: Más 📝, asignada_a: hiro, depende_de: [diseno]}',
  '  - {id: datos, nombre: Añadir 💾, depende_de: [base/esq]}',
  '---',
})
await_underlined({ 'roket', 'base/esq' })
assert(vim.diagnostic.get(0)[2].message:find('dependencia desconocida'), vim.diagnostic.get(0)[2].message)

move_after('base/es')
local item = ask('textDocument/completion').items[1]
vim.lsp.util.apply_text_edits({ item.textEdit }, vim.api.nvim_get_current_buf(), 'utf-16')
expect(vim.api.nvim_get_current_line(), '  - {id: datos, nombre: Añadir 💾, depende_de: [base/esquema]}')
await_underlined({ 'roket' })

move_after('asignada_a: ro')
act('Cambiar a "rocket"')
await_underlined({})

act('Aprobar la misión')
move_after('Más 📝')
local why = ask('textDocument/hover').contents.value
assert(why:find('espera a web/diseno', 1, true), why)

move_after('Diseño 🎨')
act('Completar la subtarea diseno')
move_after('Más 📝')
act('Empezar la subtarea textos')
vim.cmd('write ++p')

move_after('base/es')
vim.lsp.buf.definition()
await('the jump', function() return vim.api.nvim_buf_get_name(0):find('proyectos/base/mision.md', 1, true) ~= nil end)
expect(vim.trim(vim.api.nvim_get_current_line()), '- id: esquema')

expect(vim.diagnostic.get(notes), {})
