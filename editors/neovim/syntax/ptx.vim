" The grammar is kept with those of the other editors, at the top of the repository.
execute 'source' fnameescape(fnamemodify(resolve(expand('<sfile>:p')), ':h:h:h:h') .. '/grammar/ptx.vim')

" The server's semantic tokens are drawn over the syntax, and would make every register plain.
highlight default link @lsp.typemod.variable.defaultLibrary.ptx ptxSpecial
highlight default link @lsp.typemod.variable.predicate.ptx ptxGuard
