import { Invalid } from "keyplan-runtime";
import { Profile, profile, UserId } from "./keys.js";

const text =
  '{"name":"é","visits":7,"seen":"1970-01-01T00:00:00Z","attrs":{},"extra":1,"token":""}';
console.log(
  profile({ user: UserId.parse("u") }).key,
  Profile.toJson(Profile.fromJson(text)) === text,
);
try {
  Profile.parse({});
} catch (error) {
  console.log(error instanceof Invalid);
}
