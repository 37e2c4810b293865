"""An empty Kinto in memory on 127.0.0.1, which takes any name and password. usage: kinto-server.py PORT"""
import secrets
import sys

import kinto
import waitress

settings = {f"kinto.{part}_backend": f"kinto.core.{part}.memory" for part in ("storage", "cache", "permission")}
settings["kinto.userid_hmac_secret"] = secrets.token_hex()
settings["kinto.bucket_create_principals"] = "system.Authenticated"
settings["multiauth.policies"] = "basicauth"
waitress.serve(kinto.main({}, **settings), listen=f"127.0.0.1:{sys.argv[1]}", threads=1)
