# Zelikovitz and Marquez, "Evaluation of Background Knowledge for Latent Semantic Indexing Classification":
# TF-IDF -> one SVD of training and background text -> cosine kNN.
# They give neither the number of neighbours nor the vote; 30 and a noisy-or are our choice.
features: {idf_offset: 0, names: false, parts: 0, grams: 0, pairs: 0}
lsi: {dimensions: 50, solver: lowrank, iterations: 7, sample: 0, trainable: false}
network: {enabled: false}
knn: {vote: noisy-or}
blend: {association: false, linear: false, names: false, hidden: 0}
background: {self_training: false}
