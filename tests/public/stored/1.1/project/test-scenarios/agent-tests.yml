version: 1
prompts: [prompts/agent.md]
tools:
  - name: find_order
    parameters: {type: object, properties: {order: {type: integer}}}
    results: [{arguments: {order: 7}, result: {status: delivered}, times: 1}]
    error: There is no such order.
  - {name: refund, result: done}
scenarios:
  - name: looks before it pays
    input: Please refund order 7.
    max-steps: 5
    files: {policy.md: Refunds take a week.}
    assert:
      - {type: tool-order, value: [find_order, refund]}
      - {type: tool-call, value: {name: refund, times: 1}}
      - {type: python, value: "len(output) < 500"}
      - {type: mentions, value: {any: [refunded], or: It confirms the refund.}}
