version: 1
logins:
  - origin: https://plants.example.com
    username: grader
    password: a made-up password
  - pr: 15
    origin: https://ferns.example.com
    state: {"cookies": [], "origins": []}
