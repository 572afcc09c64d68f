version: 1
prompts: [prompts/shop.md]
tools:
  - name: refund
    description: Pays an order back.
    parameters: {type: object, properties: {order: {type: integer}}}
scenarios:
  - name: warranty
    input: warranty
    assert: [{type: not-tool-call}, {type: contains, value: 7 years}]
