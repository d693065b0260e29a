nme: t
entrys: {}
x-mine: 1
flavour: 1
output: { rust: [a], html: b }
