" The grammar is kept with those of the other editors, at the top of the repository.
execute 'source' fnameescape(fnamemodify(resolve(expand('<sfile>:p')), ':h:h:h:h') .. '/grammar/nvsass.vim')
