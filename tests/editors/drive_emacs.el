;;; Prints the first diagnostic of broken.ptx, a form feed, and the hover on `fma'.  -*- lexical-binding: t -*-

(find-file "broken.ptx")
;; `eglot-ensure' connects after the next command, and batch mode has none.
(run-hooks 'post-command-hook)

(while (not (flymake-diagnostics))
  (when (eglot-managed-p) (flymake-start))
  (accept-process-output nil 0.1))
(princ (flymake-diagnostic-text (car (flymake-diagnostics))))

(search-forward "fm")
(let (hover)
  (eglot-hover-eldoc-function (lambda (text &rest _) (setq hover text)))
  (while (not hover) (accept-process-output nil 0.1))
  (princ (concat "\f" hover)))

(eglot-shutdown (eglot-current-server))
