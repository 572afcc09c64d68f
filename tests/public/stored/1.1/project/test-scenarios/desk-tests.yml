version: 1
targets: [desk, search, shop-api]
scenarios:
  - {name: loans, input: How long is a loan?, assert: [{type: javascript, value: "output.includes('21')"}]}
