targets:
  library-search:
    command: python3 app/answer.py
    paths: [app/**, pages/**]
