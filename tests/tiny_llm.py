"""A language model that costs next to nothing to run: SmolLM2's tokenizer, with random weights."""

import torch
from transformers import LlamaConfig, LlamaForCausalLM

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"


def save_tiny_model(folder, tokenizer, layers=1):
    """Gives the model's spec."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    sizes |= {"vocab_size": len(tokenizer), "max_position_embeddings": 8192}
    LlamaForCausalLM(LlamaConfig(num_hidden_layers=layers, **sizes)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return f"local:{folder}"
