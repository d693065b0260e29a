import { connect } from "keyplan-runtime";
import { serve } from "./service.js";

const db = connect(String(process.env.REDIS_URL));
serve(db)
  .then(console.log)
  .finally(() => db.close());
