"""Tiny encoders of every family that we support, with seeded weights.

Run with an interpreter that has `torch` and `transformers`, this file writes them and their
reference vectors to tests/stored/families.
"""

import json
from pathlib import Path

FOLDER = Path(__file__).parent / "stored/families"
FAMILIES = "bert", "roberta", "xlm-roberta", "distilbert", "albert"
IDS = [0, 7, 12, 5, 19, 3, 2]

if __name__ == "__main__":
    import torch
    from transformers import AutoConfig, AutoModel

    expected = {}
    for family in FAMILIES:
        torch.manual_seed(0)
        sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
        sizes |= {"hidden_dim" if family == "distilbert" else "intermediate_size": 16}
        sizes |= {"embedding_size": 8} if family == "albert" else {}
        config = AutoConfig.for_model(family, vocab_size=20, max_position_embeddings=12, **sizes)
        model = AutoModel.from_config(config).eval()
        with torch.no_grad():
            for name, weight in model.named_parameters():
                weight.normal_(1 if "norm.weight" in name.lower() else 0, 0.2)
            expected[family] = model(torch.tensor([IDS])).last_hidden_state[0].tolist()
        model.save_pretrained(FOLDER / family)
    rounded = json.loads(json.dumps(expected), parse_float=lambda text: round(float(text), 4))
    (FOLDER / "expected.json").write_text(json.dumps(rounded))
