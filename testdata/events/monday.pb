
adaview
adabuyZ
boview