# The default model, with a pretrained sentence encoder's vectors as one more input.
# It needs the `encoder` extra. The model is a name on the Hugging Face hub, or a folder.
encoder: {model: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2}
