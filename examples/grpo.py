"""Train a language model on positions with TRL's GRPO, and quiz it before and after.

pip install ".[trl]"
truc positions --count 5000 --out positions.jsonl
python examples/grpo.py positions.jsonl --steps 200
"""

import argparse

import torch
from datasets import load_dataset
from transformers import AutoTokenizer
from trl import GRPOConfig, GRPOTrainer

import truc_agents

parser = argparse.ArgumentParser()
parser.add_argument("positions")
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
parser.add_argument("--steps", type=int, default=5)
parser.add_argument("--count", type=int, default=100, help="of the quiz's positions")
parser.add_argument("--out", default="runs/grpo")
args = parser.parse_args()

tokenizer = AutoTokenizer.from_pretrained(args.model)


def begun(row):
    """A small model hardly ever names a move by itself. All its replies would then be paid alike,
    and teach it nothing. So we write the opening bracket, and read up to the closing one."""
    chat = [{"role": "user", "content": row["prompt"]}]
    text = tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
    return {"prompt": text + "["}


def reward(completions, **columns):
    return truc_agents.reward([f"[{text.partition(']')[0]}]" for text in completions], **columns)


positions = load_dataset("json", data_files=args.positions, split="train").map(begun)
settings = GRPOConfig(
    output_dir=args.out,
    max_steps=args.steps,
    learning_rate=3e-6,
    per_device_train_batch_size=8,
    num_generations=4,
    max_completion_length=4,  # enough for a move
    use_cpu=not torch.cuda.is_available(),
    bf16=torch.cuda.is_available(),
    logging_steps=1,
    save_strategy="no",
    report_to="none",
)
trainer = GRPOTrainer(args.model, reward, settings, positions)
trainer.train()
trainer.save_model(args.out)

for name, model in ("before", args.model), ("after", args.out):
    found = truc_agents.quiz(f"llm-scores:{model}", args.count)
    print(
        "{}: a score of {:.3f} ({:.3f} to {:.3f})".format(name, found.score, *found.score_interval)
    )
