sources += files(
  'changes.c',
  'cutover.c',
  'leftovers.c',
  'outfit.c',
  'pieces.c',
  'workbench.c',
)
