/** One text a line, with ⏎ for a line break. */
const texts = ({ raw }: TemplateStringsArray) =>
  raw
    .join('')
    .trim()
    .split('\n')
    .map((line) => line.replaceAll('⏎', '\n'));

/** The ways in which programs print a secret. What must be masked is within « and ». */
export const LEAKS = texts`
DB_PASSWORD=«hunter»
POSTGRES_PASSWORD=«password» ./migrate.sh failed
+ export PGPASSWORD=«p@ss;w&rd»
+ export 'DB_PASSWORD=«correct horse»'
+ DB_PASS='«it'\''s mine»' make
declare -x API_TOKEN="«a\"b c»"
HOME=/root⏎DB_PASSWORD=«correct horse»⏎PWD=/builds/app
MYSQL_PWD=«hunter» SSHPASS=«hunter» TF_VAR_db_password=«hunter»
DB_PASSWORD_PROD=«hunter22» STRIPE_KEY=«a1b2c3d4e5» SECRET_KEY_BASE=«abcdef»
AWS_SECRET_ACCESS_KEY=«abc/def+ghi» AWS_REGION=eu-west-1
"Env": ["DB_PASSWORD=«a b»", "A=b"]
docker run -e GITHUB_TOKEN=«abcdef» --build-arg NPM_TOKEN=«abcdef» app
#5 [2/3] ENV DB_PASSWORD «hunter22»
    DB_PASSWORD:  «hunter»⏎    DB_HOST:  db
{"client_secret": "«hunter»", "client_id": "app"}
{"password":"«invalid»","user":"ci"}
{"password": «123456», "user": "ci"}
{"msg":"sent {\"apiKey\":\"«a b»\",\"user\":\"ci\"}"}
"{\\\"accessToken\\\":\\\"«abc»\\\"}"
{"msg":"got DB_PASSWORD=«hunter»\nnext"}
{"auths":{"r.example":{"auth":"«Y2k6aHVudGVyMg==»"}}}
{'password': '«hunter»', 'user': 'ci'}
{:password=>"«hunter»"} ["password"] = "«hunter»"
db:⏎  password: «correct horse»⏎  host: db
db:⏎  password: |⏎    «hunter»⏎  host: db
token: «abcdef»⏎client-key-data: «LS0tLS1CRUdJTg==»
- name: DB_PASSWORD⏎  value: «hunter»
{"name":"API_TOKEN","value":"«abc»"}
EnvVar{Name:DB_PASSWORD,Value:«hunter»,ValueFrom:nil,}
map[password:«hunter» token:«abcdef» user:ci]
&{User:ci Password:«hunter» Host:db}
main.Config{User:"ci", Password:"«hunter»"}
Config(user=ci, password=«hunter»)
level=error msg="login failed" password=«hunter» user=ci
ERROR login failed for ci with password: «hunter»
failed to log in with token: «a1b2c3d4»
Generated admin password: «hunter» (change it)
The password is «hunter22».
[default]⏎aws_secret_access_key = «abcdefgh»
  + password = "«hunter»"
<server><password>«a b»</password></server>
host=db user=ci password=«hunter» sslmode=require
Server=db;User Id=ci;Password=«a b»;Encrypt=true
Driver=x;Uid=ci;Pwd=«hunter»
AccountName=a;AccountKey=«YWJj/ZGVm==»;EndpointSuffix=core.example
jdbc:postgresql://db/app?user=ci&password=«hunter»&ssl=true
grant_type=password&client_secret=«hunter»&scope=all
dial ci:«hunter»@tcp(db:3306)/app
redis://«:hunter»@cache:6379/0
fatal: unable to access 'https://«oauth2:hunter»@git.example/a.git/': 403
//npm.example/:_authToken=«abcdef»
deploy --password «hunter» --verbose
deploy --db-password='«a b»' --api-key «abcdef» --token=«abcdef»
Command '['deploy', '--password', '«hunter»']' returned non-zero exit status 1.
java -Dspring.datasource.password=«hunter» -storepass «changeit»
helm install --set auth.rootPassword=«hunter»,auth.user=ci
kubectl create secret generic db --from-literal=password=«hunter»
+ mysql -h db -P3306 -uroot -p«hunter» app
+ mysqldump -p'«a b»' app
+ curl -sS -u «ci:hunter» https://a.example
+ curl --user «'ci:a b'» https://a.example
+ docker login -u ci -p «hunter» r.example
echo "«hunter»" | docker login -u ci --password-stdin
sshpass -p «hunter» ssh -p 22 host
redis-cli -h cache -a «hunter» ping
skopeo copy --dest-creds «ci:hunter» a b
openssl rsa -passin pass:«hunter»
CREATE USER ci WITH PASSWORD '«hunter»'; CREATE USER ci IDENTIFIED BY '«hunter»';
curl -H "PRIVATE-TOKEN: «abcdef»" -H 'X-Api-Key: «abcdef»' https://a.example
x-api-key:«a1b2c3d4» db.pass=«hunter» password=«!@#$%^» --token «hidden-gem»
AUTH=«ci:hunter» REDIS_AUTH=«hunter» {"credentials": "«hunter»"}
password: «my_pass»
> X-Vault-Token: «s.abcdef»
map[Accept:[*/*] Authorization:[Basic «Y2k6aHVudGVy»] Host:[a]]
{"Authorization":["Basic «Y2k6aHVudGVy»"]}
Authorization: ApiKey «abcdef»
Authorization: Acme «a1b2c3d4»
Authorization: «abcdef»
Proxy-Authorization: Digest «username="ci", response="abc", qop=auth»
> Cookie: «a=b; session=c»⏎> Accept: */*
curl -H 'Cookie: «session=abc»' https://a.example
< Set-Cookie: «session=abc; HttpOnly»
machine git.example login ci password «hunter»
machine git.example⏎  login ci⏎  password «hunter»⏎
`;

/** Words that explain a failure, and look like a secret's name and value. */
export const HARMLESS = texts`
Error: secret "foo" not found
couldn't find key password in Secret ci/db
couldn't find key DB_PASSWORD in Secret ci/postgres15
failed to fetch oauth token: 401
failed to authorize: failed to fetch anonymous token: unexpected status: 401 Unauthorized
failed to fetch token: Get "https://auth.example/token?scope=repository%3Aa%3Apull&service=r": EOF
token: expired
refresh token: invalid_grant
token: oauth2: cannot fetch token: 400 Bad Request
MountVolume.SetUp failed for volume "db-password" : secret "db-password" not found
MountVolume.SetUp failed for volume "token" : failed to fetch token: serviceaccounts "ci" not found
MountVolume.SetUp failed for volume "db" : references non-existent secret key: password
failed to get secret: secrets "db" is forbidden: User "system:serviceaccount:ci:token" cannot get it
failed to get secret: ci/db-1
failed to sync secret cache: timed out waiting for the condition
Unable to retrieve some image pull secrets (regcred); attempting to pull the image may not succeed.
unmounted volumes=[db-secret postgres15 default-token-x7k2p]
back-off 5m0s restarting failed container=token pod=runner-7d9f8c6b5-x7k2p_ci
Failed to pull image "r.example/vault-token:1a2b3c4d": not found
Back-off pulling image "token:1a2b3c4d"
docker-pullable://nginx@sha256:0123456789abcdef0123456789abcdef
docker://nginx:1.27@sha256:0123456789abcdef0123456789abcdef
dial tcp vault-token:8200: connection refused
arn:aws:secretsmanager:eu-west-1:123456789012:secret:db-a1b2c3
open /var/run/secrets/kubernetes.io/serviceaccount/token: no such file or directory
1 node(s) had untolerated taint {node-key: gpu}
Successfully assigned ci/sk-learn-training-nightly-7d9f8c6b5-x7k2p to worker-1
    DB_PASSWORD:  <set to the key 'password' in secret 'db'>  Optional: false
secretName: db1234x⏎secretKeyRef:⏎  key: password⏎automountServiceAccountToken: false
FATAL: password authentication failed for user "ci"
Access denied for user 'ci'@'db' (using password: YES)
Enter password:⏎Aborted
failed to read password: inappropriate ioctl for device
password: must be at least 8 characters
run.sh: line 3: DB_PASSWORD: unbound variable
run.sh: line 3: API_TOKEN: parameter null or not set
KeyError: 'DB_PASSWORD'
DB_PASSWORD is not set
DB_PASSWORD= API_TOKEN=*** CI_JOB_TOKEN=[MASKED] NPM_TOKEN=$NPM_TOKEN USE_TOKEN=1
PASSWORD_FILE=/run/secrets/db1234 CACHE_KEY=linux-a1b2c3d4 PWD=/builds OLDPWD=/
WARNING! Using --password via the CLI is insecure. Use --password-stdin.
error: --token is required
  --password string   the password
docker build --secret id=npm,src=.npmrc .
docker run --name mongo -p 27017:27017 mongo
mysql -u root -p app
docker run -u 1000:1000 app
SyntaxError: Unexpected token '<'
SyntaxError: Unexpected token: punc
syntax error near unexpected token 'fi'
expected token: ","
error TS2741: Property 'token' is missing in type '{ password: string; }'
fn login(password: &str, token: Option<String>) -> token::Kind
token := lexer.Next()
    token = self.get_token()
    password = os.environ["DB_PASSWORD"]
    connect(user=user, password=password, token=args.token)
if token == expected
./token.go:12:5: undefined: token
--- PASS: TestPassword (0.00s)
test_auth.py::test_token PASSED
test_password: ok
pass=12 fail=1 max_tokens=4096 eos_token='</s>' pad_token_id=50256
Authorization: required
WWW-Authenticate: Bearer realm="https://auth.example/token"
GOOGLE_APPLICATION_CREDENTIALS=/run/key.json
error getting credentials: exec: "docker-credential-gcr": executable file not found
no basic auth credentials
cookie: not present
`;
