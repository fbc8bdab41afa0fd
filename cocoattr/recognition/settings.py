import environ

# A Hugging Face model name, or a folder that holds one.
BACKBONE = environ.Env().str("COCOATTR_BACKBONE", "") or "facebook/dinov2-small"
