"""Train a language model on positions with TRL's GRPO, and quiz it before and after.

pip install ".[trl]"
truc positions --count 5000 --out positions.jsonl
python examples/grpo.py positions.jsonl --steps 200
"""

import argparse

import torch
from datasets import load_dataset
from trl import GRPOConfig, GRPOTrainer

import truc_agents

parser = argparse.ArgumentParser()
parser.add_argument("positions")
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
parser.add_argument("--steps", type=int, default=5)
parser.add_argument("--count", type=int, default=100, help="of the quiz's positions")
parser.add_argument("--out", default="runs/grpo")
args = parser.parse_args()

positions = load_dataset("json", data_files=args.positions, split="train")
chats = positions.map(lambda row: {"prompt": [{"role": "user", "content": row["prompt"]}]})
settings = GRPOConfig(
    output_dir=args.out,
    max_steps=args.steps,
    learning_rate=2e-5,
    per_device_train_batch_size=8,
    num_generations=8,
    max_completion_length=8,  # enough for a move. A model that reasons first needs far more
    use_cpu=not torch.cuda.is_available(),
    bf16=torch.cuda.is_available(),
    logging_steps=1,
    save_strategy="no",
    report_to="none",
)
trainer = GRPOTrainer(args.model, truc_agents.reward, settings, chats)
trainer.train()
trainer.save_model(args.out)

for name, model in ("before", args.model), ("after", args.out):
    found = truc_agents.quiz(f"llm-scores:{model}", args.count)
    print(
        "{}: a score of {:.3f} ({:.3f} to {:.3f})".format(name, found.score, *found.score_interval)
    )
