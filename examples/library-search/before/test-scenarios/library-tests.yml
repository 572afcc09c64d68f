targets: [library-search]
scenarios:
  - name: loan length
    input: How long can I borrow a book?
    assert: {type: contains, value: 21 days}
  - name: renewals
    input: How often can I renew a loan?
    assert: {type: contains, value: twice}
  - name: late fee
    input: What is the fee for a late item?
    assert: {type: contains, value: 20 cents}
  - name: weekday hours
    input: When are you open on weekdays?
    assert: {type: contains, value: 9 to 6}
  - name: stays short
    input: What does printing cost?
    assert: {type: python, value: '"10 cents" in output and len(output.split()) < 20'}
  - name: admits what it does not know
    input: Who won yesterday's match?
    assert: {type: icontains, value: could not find}
