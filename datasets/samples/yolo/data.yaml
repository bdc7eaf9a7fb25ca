train: images/train
val: images/val
names:
  0: person
