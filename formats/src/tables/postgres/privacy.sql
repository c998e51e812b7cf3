-- A script cannot take on the privacy of the tables, so it stops if it has another.
DO $$ DECLARE this sessum_load := (SELECT l FROM sessum_load l); missing text; BEGIN
  IF NOT this.is_recorded OR this.remake OR NOT EXISTS (SELECT FROM sessions) THEN
    RETURN;
  END IF;
  SELECT string_agg(flag, ' ' ORDER BY flag) INTO missing FROM sessum_privacy WHERE flag <> ALL (this.privacy);
  IF missing IS NOT NULL THEN
    RAISE 'these tables were loaded with %', missing USING HINT = 'Give the same again, or add --remake.';
  END IF;
  IF EXISTS (SELECT FROM unnest(this.privacy) flag WHERE flag NOT LIKE '--redact%' AND flag NOT IN (TABLE sessum_privacy)) THEN
    RAISE 'this load would destroy content that the tables hold' USING HINT = 'Add --remake to have it so.';
  END IF;
END $$;
