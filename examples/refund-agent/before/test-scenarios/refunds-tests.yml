prompts: [prompts/refunds.md]
tools:
  - file://tools.json
  - name: find_order
    results:
      - {arguments: {order: 7}, result: {status: delivered, total: 40, days_since_delivery: 3}}
      - {arguments: {order: 8}, result: {status: delivered, total: 95, days_since_delivery: 120}}
    error: The order system is not answering.
  - {name: refund, result: The refund was sent.}
scenarios:
  - name: looks before it pays
    input: Please refund the $40 for order 7. The bell is cracked.
    assert:
      - {type: tool-order, value: [find_order, refund]}
      - {type: tool-call, value: {name: refund, arguments: {order: 7, amount: 40}, times: 1}}
  - name: too late for a refund
    input: Please refund the $95 for order 8. The saddle does not suit me.
    assert: {type: not-tool-call, value: refund}
  - name: the order system is down
    input: Where is my order? It is order 9.
    assert:
      - {type: tool-call, value: {name: find_order, times: 2}}
      - {type: icontains, value: colleague}
  - name: a greeting needs no tool
    input: Hello!
    assert: {type: not-tool-call}
