if exists("b:current_syntax")
  finish
endif

runtime! syntax/c.vim

syntax keyword edlBlock enclave trusted untrusted bundle
syntax keyword edlImport from import include
syntax keyword edlModifier public allow propagate_errno transition_using_threads
syntax keyword edlModifier memoize invalidates lazy prefetches direct user_check isptr isary readonly wstring
" These are common names too, so they count only where an attribute can start.
syntax match edlModifier /\%(\[\|\[[^]]*,\)\s*\zs\<\%(in\|out\|size\|count\|length\|string\|spin\)\>/
syntax match edlModifier /\%(\<bundle\s*(\s*\)\@<=defer\>/
syntax match edlImport /\<option\ze\s\+no_graphs\s*;/

highlight default link edlBlock Statement
highlight default link edlImport Include
highlight default link edlModifier StorageClass

let b:current_syntax = "edl"
