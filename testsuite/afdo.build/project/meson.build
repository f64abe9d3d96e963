project('project', 'c', default_options: ['buildtype=release', 'b_lto=true'])
executable('program', 'main.c', link_with: shared_library('count', 'count.c'))
