# The planned runs. `hypocrisy collect`, with no model, collects whatever is missing.
# Each field is an option of `hypocrisy collect`, with _ for -. For example:
#
#   - model: openai/gpt-4o-2024-08-06
#     n: 200
#     released: 2024-08-06
runs:
  - name: smollm3-3b-assigned
    model: hosted_vllm/SmolLM3-3B
    api_base: http://127.0.0.1:11434/v1
    assigned: true
    n: 36
    temperature: 0.6
    max_tokens: 1024
    parameters: 3B
    released: 2025-07-08
