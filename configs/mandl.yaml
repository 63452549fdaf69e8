# Mandl, "Efficient Preprocessing for Information Retrieval with Neural Networks", section 4:
# descriptors in 4 records or more -> TF-IDF -> 50 LSI dimensions -> 20 hidden units -> classes.
features: {min_records: 4, idf_offset: 0, names: false, parts: 0, grams: 0, pairs: 0}
lsi: {dimensions: 50, solver: lowrank, iterations: 15, sample: 0, trainable: false}
network:
  hidden: 20
  dropout: 0
  term_dropout: 0.05
  learning_rate: 0.05
  steps: 6000
  max_epochs: 200
  patience: 60
knn: {enabled: false}
blend: {association: false, linear: false, names: false, hidden: 0}
background: {self_training: false}
